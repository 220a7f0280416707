"""The ways to segment a cell that `cellmorph segment --method` offers."""

# image_mask(image, box, resolution) -> a mask of the image's size
METHODS = {
    "network": "segmentation.leukocyte:image_mask",
    "otsu": "segmentation.classical.otsu:image_mask",
    "rvm": "segmentation.classical.rvm_thresholds:image_mask",
    "elm": "segmentation.classical.pixel_elm:image_mask",
}
