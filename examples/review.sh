#!/bin/sh
# From images to a reviewed count, and to a model that has learned from the review.
# Usage: sh examples/review.sh FOLDER
# Run it once, review FOLDER/review.html in a browser, save review.xml into FOLDER, and run it again.
set -eu
python3 "$(dirname "$0")/draw_cells.py" "$1/synthetic" 4 >/dev/null
cd "$1"
echo "These cells are synthetic: the figures say nothing about real blood."
set -x
cellmorph count synthetic/images
cellmorph report synthetic/images -o review.html
if [ -f review.xml ]; then
    cellmorph count review.xml --labels --csv > reviewed.csv
    cellfeatures review.xml -o reviewed.data --replace
    train --data reviewed.data --adapt builtin -o laboratory.model
    cellmorph count synthetic/images -l laboratory.model
fi
