"""What both tutors teach with: the learner's needs, the model that speaks, and the offline tutor."""
