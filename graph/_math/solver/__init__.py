"""Exact school maths: solving step by step, setting practice and marking it."""

from graph._math.solver.answers import read_answer, same_answer
from graph._math.solver.finding import find_answer, find_task
from graph._math.solver.marking import check, mark
from graph._math.solver.practice import SKILLS, brought, generate, skills_named
from graph._math.solver.results import Exercise, MathError, Solution, Task, Topic, Verdict
from graph._math.solver.sketches import sketch
from graph._math.solver.solving import solve
from graph._math.solver.topics import explain_topic

__all__ = [
    "SKILLS",
    "Exercise",
    "MathError",
    "Solution",
    "Task",
    "Topic",
    "Verdict",
    "brought",
    "check",
    "explain_topic",
    "find_answer",
    "find_task",
    "generate",
    "mark",
    "read_answer",
    "same_answer",
    "sketch",
    "skills_named",
    "solve",
]
