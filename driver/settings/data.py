"""The settings that say what the data is."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from .quantities import Count, ImageSize, lower_case


def _two_ends(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    number = r"(-?\d*\.?\d+(?:e[-+]?\d+)?)"
    if not (match := re.fullmatch(rf"[\[(\s]*{number}\s*(?:[,:\s-]|to|\.\.)\s*{number}[\])\s]*", value.lower())):
        raise ValueError("should be LOW,HIGH such as 0,4095")
    return match[1], match[2]


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if not ends[0] < ends[1]:
        raise ValueError("should have the lower value first")
    return ends


_ValueRange = Annotated[tuple[float, float], BeforeValidator(_two_ends), AfterValidator(_rising)]
_Column = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int) else value)]


class DataSettings(BaseModel):
    data: str | None = Field(
        None,
        description="A folder of images, a table of labels, an .npz, "
        "or cifar10, cifar100, svhn, mnist, fashion-mnist, digits",
    )
    layout: Annotated[Literal["auto", "classes", "splits"], lower_case] = Field(
        "auto", description="What the data's top folders are, where that is in doubt: auto, classes or splits"
    )
    file_column: _Column | None = Field(None, description="The table's column of file names, where that is in doubt")
    label_column: _Column | None = Field(
        None, description="The table's column of labels, or its one-hot columns separated by commas"
    )
    value_range: _ValueRange | None = Field(
        None, description="The pixel values that become black and white, as LOW,HIGH. Default: from the training images"
    )
    image_size: ImageSize | None = Field(None, description="Resize images to this side, or to HEIGHTxWIDTH")
    largest_side: int | None = Field(
        None, ge=1, le=4096, description="Without image-size, shrink larger images to this side"
    )
    train_size: Count | None = Field(None, description="Train on at most this many images")
    val_size: Count | None = Field(None, description="Validate on at most this many images")
    split: Annotated[Literal["stratified", "paper"], lower_case] = Field(
        "stratified", description="stratified, or paper: cifar10's last 10,000 training images validate"
    )
    split_seed: int = Field(0, ge=0, description="Seed of the validation split and the subsamples")
