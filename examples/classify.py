"""A tiny image classifier with random weights, which works for 3 s. It knows nothing of jettop."""

import time

import torch
from torch import nn


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, 32, 3, 2), nn.ReLU(), nn.Conv2d(32, 64, 3, 2), nn.ReLU())
        self.classes = nn.Linear(64, 10)

    def forward(self, images):
        return self.classes(self.features(images).mean((2, 3)))


device = "cuda" if torch.cuda.is_available() else "cpu"
model = Classifier().to(device).eval()
images = torch.rand(8, 3, 224, 224, device=device)
end = time.monotonic() + 3
with torch.inference_mode():
    while time.monotonic() < end:
        labels = model(images).argmax(1).tolist()
