"""One training step. It reads nothing back from the device, so it can be captured."""

from torch import Tensor, nn

from .mode import Mode
from .regularisation import Regularised
from .updates import Updater


class Step:
    def __init__(self, model: nn.Module, updater: Updater, mode: Mode) -> None:
        self.model, self.updater, self._mode = model, updater, mode

    def __call__(self, images: Tensor, labels: Tensor) -> Tensor:
        images = self._mode.arrange(images)
        with self._mode.precision(images.device):
            if isinstance(self.model, Regularised):
                loss = self.model.loss(images, labels)
            else:
                loss = nn.functional.cross_entropy(self.model(images), labels)
        loss.backward()
        self.updater.step()
        return loss.detach()
