"""One module for each verb. One that changes a root is a function from a workspace to a `Changeset`."""
