"""The learners beside the SVM."""
