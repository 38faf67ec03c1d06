"""What people call their splits, and how they spell one class in several ways."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from enum import StrEnum


class Role(StrEnum):
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


_ROLE_WORDS = {
    Role.TRAIN: "train training trainval trn entrenamiento treino treinamento entrainement entraînement 训练 训练集",
    Role.VALIDATION: "val valid validation validate validating dev validacion validación validacao 验证 验证集",
    Role.TEST: "test testing tst eval evaluation holdout prueba teste 测试 测试集",
}
_ROLES = {word: role for role, spellings in _ROLE_WORDS.items() for word in spellings.split()}
_GLUED = re.compile(r"(?<=.{3})(?:ing)?(?:sets?|data|dataset|images?|imgs?|split|dir|folder|labels)$")
_SHOWN = 12


def words(name: str) -> list[str]:
    """`segTrain_v2` is seg, train and v."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def role_of(name: str) -> Role | None:
    """The split that a name speaks of, if it speaks of one alone."""
    roles = {_ROLES.get(word) or _ROLES.get(_GLUED.sub("", word)) for word in words(name)} - {None}
    if roles == {Role.TRAIN, Role.VALIDATION}:
        return Role.TRAIN
    return roles.pop() if len(roles) == 1 else None


def is_plain_role(name: str) -> bool:
    return name.lower() in _ROLES


def class_key(name: str) -> str:
    """The same for two spellings of one class. Short words keep their case, since `a` and `A` are two letters."""
    parts = re.split(r"\s+|(?<=\w)[_-](?=\w)", unicodedata.normalize("NFC", name).strip())
    return " ".join(unicodedata.normalize("NFKC", part).casefold() if len(part) > 2 else part for part in parts)


def commonest_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """From each class's key to its name."""
    spellings: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (name != name.strip(), -counts[name], name)):
        spellings.setdefault(class_key(name), name)
    return spellings


def listed(names: Sequence[object], most: int = _SHOWN) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"{name!s:.200}" for name in names[:most]) + more
