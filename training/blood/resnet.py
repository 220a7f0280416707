"""The front of ResNet-18 (He et al. 2016), under the names that its published weights have."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from cellmorph_cli.descriptors.blood.embedding import WIDTH

PRETRAINED = "timm/resnet18.a1_in1k"


class Block(nn.Module):  # type: ignore[misc]
    """Two convolutions and a shortcut. A block that widens also halves the picture."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, outputs // inputs, 1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if outputs != inputs:
            self.downsample += nn.Sequential(
                nn.Conv2d(inputs, outputs, 1, 2, bias=False), nn.BatchNorm2d(outputs)
            )

    def forward(self, x: Tensor) -> Tensor:
        inner = self.bn1(self.conv1(x)).relu_()
        return (self.bn2(self.conv2(inner)) + self.downsample(x)).relu_()


class Embedding(nn.Module):  # type: ignore[misc]
    """From white-balanced RGB, 0 to 255, to the mean of the third stage.

    The first stage keeps one of its two blocks, which saves a sixth of the time.
    """

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Block(64, 64))
        self.layer2 = nn.Sequential(Block(64, 128), Block(128, 128))
        self.layer3 = nn.Sequential(Block(128, WIDTH), Block(WIDTH, WIDTH))

    def forward(self, rgb: Tensor) -> Tensor:
        x = self.bn1(self.conv1(rgb / 64 - 3))
        x = torch.max_pool2d(x, 3, 2, 1).relu_()
        return self.layer3(self.layer2(self.layer1(x))).mean(dim=(2, 3))


def pretrained() -> Embedding:
    embedding, weights = Embedding(), load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
    embedding.load_state_dict({name: weights[name] for name in embedding.state_dict()})
    return embedding
