"""Running the tutors for many learners: which are installed, and their threads."""
