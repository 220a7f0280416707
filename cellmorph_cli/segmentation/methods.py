"""The ways to segment a cell that `cellmorph segment --method` offers."""

# image_mask(image, box, resolution) -> a mask of the image's size
METHODS = {
    "network": "segmentation.leukocyte:image_mask",
    "otsu": "segmentation.otsu:image_mask",
    "rvm": "segmentation.rvm_thresholds:image_mask",
    "elm": "segmentation.pixel_elm:image_mask",
}
