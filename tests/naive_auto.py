"""auto on experts, as docs/method.md words it. Imports nothing from the package."""

import numpy as np

PRIORS = np.array([0.3, 0.2, 0.5])


def log_odds(p):
    return np.log((p + 1e-12) / (p[..., :1] + 1e-12))


def run(outcomes, said):
    """Each round's forecast, and the loss of each part. said[round, expert, symbol] is NaN for a sleeper."""
    _, experts, symbols = said.shape
    shifts, apart = symbols if symbols <= 8 else 0, experts if experts <= 24 else 0
    spreads = np.array([0.15, 0.5, 0.5, *[0.05] * shifts, *[0.5 / np.sqrt(experts)] * apart])
    exponents, covariance = np.eye(len(spreads))[0], np.diag(spreads**2)
    weights, trust, forecasts, losses, t = np.full(experts, 1 / experts), PRIORS, [], np.zeros(3), 0
    for y, advice in zip(outcomes, said, strict=True):
        awake = ~np.isnan(advice[:, 0])
        if not awake.any():
            forecasts.append(np.full(symbols, 1 / symbols))
            losses += np.log(symbols)
            continue
        switching, mean = weights[awake] @ advice[awake] / weights[awake].sum(), advice[awake].mean(axis=0)
        away = np.clip(log_odds(advice) - log_odds(mean), -4, 4)
        product = away[awake].mean(axis=0)
        inputs = [log_odds(mean), log_odds(switching) - log_odds(mean), product]
        logs = np.array([*inputs, *np.eye(shifts, symbols), *np.nan_to_num(away - product)[:apart]])
        blend = np.exp(exponents @ logs - (exponents @ logs).max()) + 1e-7
        parts = np.array([switching, mean, blend := blend / blend.sum()])
        forecasts.append(trust @ parts)
        losses, t = losses - np.log(parts[:, y]), t + 1
        trust = (1 - (t + 1) ** -2) * trust * parts[:, y] / forecasts[-1][y] + (t + 1) ** -2 * PRIORS
        weights[awake] *= advice[awake, y] / switching[y]
        weights = weights * t / (t + 1) + 1 / (t + 1) / experts
        curvature = logs @ (np.diag(blend) - np.outer(blend, blend)) @ logs.T
        covariance = np.linalg.inv(np.linalg.inv(covariance + 1e-6 * np.eye(len(spreads))) + curvature)
        exponents = exponents + covariance @ (logs[:, y] - logs @ blend)
    return np.array(forecasts), losses
