"""How weight moves between experts from one round to the next.

The pool holds the total loss, and then a weight and a prior for each state. State `layer * experts + expert`
follows that expert. What a layer means depends on the method.
"""

import math
from typing import NamedTuple

from dgprune.jit.compiling import Array, helper, inlined, kernel, signed
from dgprune.specialists.weights import redraw
from dgprune.specialists.wide import SAFE, deposit, scale

FIRST_STATE = 2
STATE_WIDTH = 4
PRIOR = 2

NEVER, FIXED_RATE, FALLING_RATE, RATE_GRID, SETTLING, LEARNED_RATE, LEARNED_MIXTURE, BY_EDGES = range(8)


class Moves(NamedTuple):
    """Tables that some methods need."""

    offsets: Array  # of every state
    rates: Array  # each layer's rate; or the Dirichlet parameters of a learned mixture
    links: Array  # an HMM's edges as pairs of offsets into `lattice`; or each count vector's counts and successors
    chances: Array  # of an HMM's edges, a row for each round
    lattice: Array  # an HMM's states and then its arrivals; or the count vectors; or the unstable fractions


@inlined
def redrawn(switching: int, rate: float, then: int, now: int) -> float:
    """The chance of a redraw between rounds `then` and `now`."""
    if switching == FALLING_RATE:
        return (now - then) / (now + 1.0)
    return rate if now - then == 1 else -math.expm1((now - then) * math.log1p(-rate)) if now > then else 0.0


@inlined
def catch_up(pool: Array, at: int, copy: int, rate: float) -> None:
    """Copy a state, with its overdue redraws made. The weights total 1, so that needs no visit to the others."""
    inflow = rate * pool[at + PRIOR]
    if inflow >= SAFE:
        pool[copy], pool[copy + 1] = (1.0 - rate) * pool[at] + inflow, 0.0
    else:
        pool[copy], pool[copy + 1] = pool[at], pool[at + 1]
        scale(pool, copy, 1.0 - rate)
        deposit(pool, copy, at + PRIOR, (rate, 0.0))


@inlined
def settle(pool: Array, unstable: Array, rounds: int) -> None:
    """The switch distribution. An expert's two states gain alike, so one weight and its unstable fraction will do.

    What flows in is far above any sunken weight, since priors lie within 1e30 of each other.
    """
    rate, moved = 1.0 / (rounds + 1), 0.0
    for expert in range(len(unstable)):
        moved += pool[FIRST_STATE + STATE_WIDTH * expert] * unstable[expert]
    for expert in range(len(unstable)):
        at = FIRST_STATE + STATE_WIDTH * expert
        restless, inflow = pool[at] * unstable[expert], rate * moved * pool[at + PRIOR]
        pool[at], pool[at + 1] = pool[at] - rate * restless + inflow, 0.0
        unstable[expert] = ((1.0 - rate) * restless + inflow / 2) / pool[at]


@helper
def switch_layers(pool: Array, offsets: Array, rates: Array, switching: int, experts: int, rounds: int) -> None:
    """Each layer has a rate of its own, or else stands for a number of redraws so far and feeds the next."""
    grid = switching == RATE_GRID
    for layer in range((len(rates) if grid else rounds) - 1, -1, -1):
        givers = offsets[layer * experts : (layer + 1) * experts]
        takers = givers if grid else offsets[(layer + 1) * experts : (layer + 2) * experts]
        if rate := rates[layer] if grid else (layer + 0.5) / rounds:
            redraw(pool, givers, takers, signed(PRIOR), rate)


@kernel
def follow_edges(pool: Array, moves: Moves, row: int) -> None:
    """Move an HMM's weight from its expert states, through its silent ones, to the next round's expert states."""
    lattice, states = moves.lattice, len(moves.offsets)
    arrivals = len(lattice) - 2 * states
    for state in range(states):
        lattice[2 * state], lattice[2 * state + 1] = pool[moves.offsets[state]], pool[moves.offsets[state] + 1]
    for edge in range(len(moves.links)):
        deposit(lattice, signed(moves.links[edge, 1]), signed(moves.links[edge, 0]), (moves.chances[row, edge], 0.0))
    for state in range(states):
        for part in range(2):
            pool[moves.offsets[state] + part] = lattice[arrivals + 2 * state + part]
    for slot in range(len(lattice)):
        lattice[slot] = 0.0


@helper
def learn_mixture(pool: Array, moves: Moves, experts: int, rounds: int, gains: Array) -> None:
    """Update the posterior over how often each expert has been drawn, and set the weights to the next draw's chances.

    `gains` holds each expert's probability of the outcome over the method's. A count vector leaves out the last
    expert, who has the rest of the rounds, and comes after every vector with a smaller sum.
    """
    lattice, links, dirichlet, last = moves.lattice, moves.links, moves.rates, experts - 1
    vectors = 1
    for expert in range(1, experts):
        vectors = vectors * (rounds - 1 + expert) // expert
    for vector in range(vectors - 1, -1, -1):
        rest = rounds - 1.0
        for expert in range(last):
            rest -= links[vector, expert]
            chance = (links[vector, expert] + dirichlet[expert]) / (rounds - 1 + experts / 2)
            deposit(lattice, 2 * links[vector, last + expert], 2 * vector, (chance * gains[expert], 0.0))
        scale(lattice, 2 * vector, (rest + dirichlet[last]) / (rounds - 1 + experts / 2) * gains[last])
    for expert in range(experts):
        pool[moves.offsets[expert]] = pool[moves.offsets[expert] + 1] = 0.0
    for vector in range(vectors * (rounds + last) // rounds):
        rest = float(rounds)
        for expert in range(experts):
            count = links[vector, expert] if expert < last else rest
            rest -= count
            pool[moves.offsets[expert]] += lattice[2 * vector] * (count + dirichlet[expert])
