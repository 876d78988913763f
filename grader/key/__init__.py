"""The answer key: all that comparing and diagnosing know of the right and the mistaken pictures."""

from .answer_key import AnswerKey
from .records import Band, Form, Forms, LineNeeds, Mistake, Reference, sketch

__all__ = ["AnswerKey", "Band", "Form", "Forms", "LineNeeds", "Mistake", "Reference", "sketch"]
