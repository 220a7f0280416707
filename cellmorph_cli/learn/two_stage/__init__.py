"""The two-stage SVM and its experts."""
