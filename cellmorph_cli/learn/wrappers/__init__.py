"""Learners that fit something of their own around another learner."""
