"""A rough rule balances CartPole for a while. What is better, and where is the rule wrong?"""

import headstart as hs


def follow_the_spin(observation):
    *_, angular_velocity = observation
    return "right" if angular_velocity > 0 else "left"


if __name__ == "__main__":
    problem = hs.load_problem("CartPole-v1")
    run = hs.learn(problem, advice=follow_the_spin, steps=4000)
    for name, policy in ("The rule", follow_the_spin), ("The new policy", run.policy):
        print(f"{name} lasts {hs.evaluate(problem, policy, episodes=20).episode_return:.0f} steps.")
    print(run.audit())
