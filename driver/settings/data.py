"""The settings that say what the data is."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from .quantities import Count, ImageSize, lower_case


class DataSettings(BaseModel):
    data: str | None = Field(
        None, description="A folder of class folders, an .npz, or cifar10, cifar100, svhn, mnist, fashion-mnist, digits"
    )
    image_size: ImageSize | None = Field(None, description="Resize images to this side, or to HEIGHTxWIDTH")
    train_size: Count | None = Field(None, description="Train on at most this many images")
    val_size: Count | None = Field(None, description="Validate on at most this many images")
    split: Annotated[Literal["stratified", "paper"], lower_case] = Field(
        "stratified", description="stratified, or paper: cifar10's last 10,000 training images validate"
    )
    split_seed: int = Field(0, ge=0, description="Seed of the validation split and the subsamples")
