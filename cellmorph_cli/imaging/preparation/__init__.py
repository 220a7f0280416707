"""The steps of a recipe that cut, clean or vary a patch."""
