"""The paper's model: a recurrent video transformer that gives each voxel amplitudes and phases. See docs/paper.md."""
