"""Training as the original does it: eager float32 NCHW modules, a torchvision DataLoader, the loss read every step."""

import warnings

import torch
from PIL import Image
from torchvision import transforms

from nsganet.genome import plan_network
from nsganet.workers.network.modules import Network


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


def baseline_error(job, candidate, device="cpu", prepare=lambda network: network):
    """What `job`'s own evaluator gives for the paper's recipe."""
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(job.seed_for(candidate))
    network = prepare(Network(plan_network(candidate.genotype, job.scaffold)).to(device))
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
