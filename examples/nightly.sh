#!/bin/sh
# Update an archive's features and classify them; silent unless something is wrong.
# Usage: sh examples/nightly.sh ARCHIVE FOLDER
set -u
cellfeatures "$1" -o "$2/archive.data" -q
status=$?
[ $status = 0 ] || [ $status = 3 ] || exit $status # 3: done, but some cells were skipped
predict -f "$2/archive.data" --header -q > "$2/classes.new" || exit
mv "$2/classes.new" "$2/classes.tsv"
exit $status
