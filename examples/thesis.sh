#!/bin/sh
# The thesis's main job, on synthetic cells.  Usage: sh examples/thesis.sh FOLDER
set -eu
python3 "$(dirname "$0")/draw_cells.py" "$1/synthetic" >/dev/null
cd "$1"
echo "These cells are synthetic: the figures say nothing about real blood."
set -x
extractcellinfo -1 synthetic
cellfeatures synthetic --preset thesis
train -f 2 -d 1 -o cells.model
jpeg-genfeature -i synthetic/images/EO_2.jpg -x 100 -y 101 -w 160 -h 160 --preset thesis -o cell.feat
predict -l cells.model -f cell.feat --header
tolibsvm > cells.libsvm
