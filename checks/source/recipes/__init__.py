"""Facts on how a project builds its wheels, from workflows, cibuildwheel settings, Dockerfiles and scripts."""
