"""Does a one-line heuristic help on CartPole?"""

import headstart as hs


def follow_the_fall(observation):
    _, _, angle, angular_velocity = observation
    return "right" if angle + 0.2 * angular_velocity > 0 else "left"


if __name__ == "__main__":
    problem = hs.load_problem("CartPole-v1")
    advice = hs.load_advice(follow_the_fall, problem)
    print(hs.compare(problem, advice, steps=5_000, seeds=5))
