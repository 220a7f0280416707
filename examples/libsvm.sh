#!/bin/sh
# Features to LIBSVM and back.  Usage: sh examples/libsvm.sh DB FOLDER
set -eu
cellfeatures "$1" --preset thesis -o "$2/cells.data"
cd "$2"
tolibsvm --data cells.data --cells cells.tsv > cells.libsvm
svm-scale cells.libsvm > scaled.libsvm 2>/dev/null
svm-train -q -c 20 scaled.libsvm libsvm.model
svm-predict -q scaled.libsvm libsvm.model guesses.txt
paste guesses.txt cells.tsv > guesses.tsv # LIBSVM's guess beside each cell
train --data scaled.libsvm -f 3
