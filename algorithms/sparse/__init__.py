"""Model-based clustering of sparsely sampled curves (James and Sugar 2003).

Subject i has observations y_i at individual times, and S_i is a spline basis matrix at those times.
In cluster k,

    y_i = S_i (mu_k + gamma_i) + e_i,   gamma_i ~ N(0, Gamma),   e_i ~ N(0, sigma² I).

With several variables, S_i is block diagonal, Gamma spans all their coefficients, and sigma² is per
variable.
"""
