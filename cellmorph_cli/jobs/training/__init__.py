"""From labelled features to a model, and to an estimate of its error."""
