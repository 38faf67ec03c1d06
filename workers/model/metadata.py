"""What an exported file says about itself."""

import json


def export_metadata(class_names: tuple[str, ...], value_range: tuple[float, float]) -> dict[str, str]:
    return {"class_names": json.dumps(class_names), "value_range": json.dumps(value_range)}
