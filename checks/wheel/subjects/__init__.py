"""What the wheel rules are given: one wheel on one platform, a wheel and its base, or all wheels."""
