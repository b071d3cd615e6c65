from pipelines.ecg_shd.conftest import checkpoint, real_ecgs, released_folder

__all__ = ["checkpoint", "real_ecgs", "released_folder"]
