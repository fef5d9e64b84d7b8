"""The voxel record that the kernels read: a latent, and how each channel takes the field's one value."""

from v3_plugin.kernels.voxels import terms_width


def voxel_width(latent_width: int, channels: int) -> int:
    """bfloat16 numbers per voxel."""
    return latent_width + terms_width(channels)
