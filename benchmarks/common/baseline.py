"""What our trainer is timed against: the original's way of training, and stock PyTorch tuned with care."""

import warnings
from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from torchvision import transforms

from nsganet.genome import plan_network
from nsganet.workers.data.dataset import Split
from nsganet.workers.network.modules import Network
from nsganet.workers.training.batches import DeviceData
from nsganet.workers.training.mode import DEFAULT_MODE
from nsganet.workers.training.step import Step
from nsganet.workers.training.updates import Updater

from .keys import probe_network, weights_digest


class Pictures(torch.utils.data.Dataset):
    def __init__(self, split, transform):
        self.split, self.transform = split, transform

    def __len__(self):
        return len(self.split.labels)

    def __getitem__(self, index):
        return self.transform(Image.fromarray(self.split.images[index].squeeze())), self.split.labels[index]


def loaders(dataset, batch_size, pinned):
    side = dataset.train.images.shape[1]
    normalise = [
        transforms.ToTensor(),
        transforms.Normalize([mean / 255 for mean in dataset.mean], [value / 255 for value in dataset.deviation]),
    ]
    augment = [transforms.RandomCrop(side, padding=side // 8), transforms.RandomHorizontalFlip()]
    options = {"batch_size": batch_size, "num_workers": 4, "pin_memory": pinned}
    warnings.filterwarnings("ignore", "This DataLoader will create")
    return (
        torch.utils.data.DataLoader(
            Pictures(dataset.train, transforms.Compose(augment + normalise)), shuffle=True, **options
        ),
        torch.utils.data.DataLoader(Pictures(dataset.validation, transforms.Compose(normalise)), **options),
    )


def baseline_error(job, genotype, repeat=0, device="cpu", prepare=lambda network: network):
    """The paper's recipe, with eager float32 NCHW modules, a torchvision DataLoader and the loss read every step."""
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(job.task(0, genotype, repeat).training_seed)
    network = prepare(Network(plan_network(genotype, job.scaffold)).to(device))
    train, validation = loaders(job.dataset, job.recipe.batch_size, pinned=device == "cuda")
    optimizer = torch.optim.SGD(network.parameters(), 0.025, momentum=0.9, weight_decay=3e-4)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, job.recipe.epochs)
    for _ in range(job.recipe.epochs):
        for images, labels in train:
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(network(images.to(device)), labels.to(device))
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5)
            optimizer.step()
            loss.item()
        schedule.step()
    network.eval()
    with torch.no_grad():
        wrong = sum(
            (network(images.to(device)).argmax(1).cpu() != labels).sum().item() for images, labels in validation
        )
    return 100 * wrong / len(validation.dataset)


def baseline_digest(job):
    """Of the weights after a few steps of `baseline_error`."""
    few = Split(*(array[: 2 * job.recipe.batch_size] for array in job.dataset.train))
    job = replace(job, dataset=replace(job.dataset, train=few, validation=few))
    networks = []

    def kept(network):
        networks.append(network)
        return network

    torch.set_num_threads(1)
    baseline_error(job, probe_network("cell", job.scaffold.in_channels).bare, prepare=kept)
    return weights_digest(tensor.numpy() for tensor in networks[0].state_dict().values())


class TunedStock:
    """Ordinary modules on channels-last batches, with our own optimiser, and data in memory augmented in batches."""

    def __init__(self, job, device="cpu"):
        self._job, self._data = job, DeviceData(job.dataset, torch.device(device))

    def error(self, genotype):
        torch.backends.cudnn.benchmark = True
        torch.set_flush_denormal(True)
        try:
            return self._error(self._job.task(0, genotype), self._job.recipe)
        finally:
            torch.set_flush_denormal(False)  # as the original's way runs

    def _error(self, task, recipe):
        torch.manual_seed(task.training_seed)
        network, data = Network(task.plan).to(self._data.device), self._data.at_size(task.plan.scaffold.image_size)
        updater = Updater(dict(network.named_parameters()), recipe.optimizer)
        train_batch, steps = Step(network, updater, DEFAULT_MODE), -(-data.train_size // recipe.batch_size)
        for epoch in range(recipe.epochs):
            batches = data.training_batches(recipe, np.random.default_rng([task.training_seed, epoch]))
            for step, (images, labels) in enumerate(batches, epoch * steps):
                updater.rate.fill_(recipe.rate_at(step, steps))
                train_batch(images, labels)
        network.eval()
        with torch.inference_mode():
            batches = data.validation_batches(recipe.batch_size)
            wrong = sum((network(images).argmax(1) != labels).sum() for images, labels in batches)
        return 100 * int(wrong) / data.validation_size
