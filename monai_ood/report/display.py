"""Importing this lets Jupyter show results. The drawing itself is imported only when one is shown."""

from typing import Any

from monai_ood.model.result import DISPLAYS


def _picture(*arguments: Any) -> bytes | None:
    from monai_ood.report.notebook import result_picture

    return result_picture(*arguments)


def _table(*arguments: Any) -> str:
    from monai_ood.report.notebook import results_table

    return results_table(*arguments)


DISPLAYS.update(picture=_picture, table=_table)
