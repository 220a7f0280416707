"""What `cells.images` needs to know of each kind of image file."""
