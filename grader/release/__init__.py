"""What leaves the staff's hands: the lab's files, the handout, starters, the kit and the autograder."""
