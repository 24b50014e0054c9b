"""Where work comes in (the app, the Action, one pull request), and how each job is carried out."""
