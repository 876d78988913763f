"""Views of the records in `grader.result`, for the terminal and the browser. None of them judges."""
