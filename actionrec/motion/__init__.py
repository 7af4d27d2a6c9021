"""Motion from pixels: dense trajectories, their kinematics, and sparse flow vectors."""
