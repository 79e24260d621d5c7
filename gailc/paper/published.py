"""Values from Nayak & Saha, MNRAS 510, 2173 (arXiv:2102.06569)."""

# Variables, Popsize, N_gen and the best f found.
TABLE1 = [
    (1, 200, 60, 1.0),
    (2, 200, 60, 1.0),
    (5, 400, 200, 1.0),
    (10, 600, 250, 1.0),
    (11, 600, 250, 1.0),
    (12, 600, 250, 1.0),
]
TABLE2 = [
    (11, 400, 250, 0.5011925167207855),
    (11, 450, 250, 1.0),
    (11, 500, 250, 0.9999999999980158),
    (11, 550, 250, 0.9999999999682601),
    (11, 600, 250, 1.0),
    (11, 650, 250, 1.0),
]
# GHz -> the SS-ILC and GA-ILC weights.
TABLE3 = {
    23: (-0.0934664, -0.0104064),
    30: (0.2222572, -0.0521856),
    33: (0.4325201, 0.6706560),
    41: (-0.3916232, -0.4068993),
    44: (-0.8638316, -0.7575169),
    61: (-0.1091493, 0.1048943),
    70: (0.1897659, -0.9213568),
    94: (0.4054625, 0.3993862),
    100: (0.8878745, 1.3724032),
    143: (0.9024152, 1.5165824),
    217: (-0.6072505, -0.9606785),
    353: (0.0250219, 0.0451214),
}
# Reduced variance of each clean map.
TABLE4 = {
    "SS-ILC": 1003.34,
    "GA-ILC": 1010.20,
    "WMAP ILC": 1042.55,
    "SMICA": 1003.35,
    "NILC": 990.47,
    "Commander": 1127.00,
}
GAP = TABLE4["GA-ILC"] / TABLE4["SS-ILC"] - 1
SKIES = 200
BEST_P_MUT = 0.01
HIGH_P_MUT = 0.0625  # Fig. 10's example of too much mutation
RESIDUAL_POWER_UK2 = 3.5
SECONDS_PER_INSTANCE = 1261.7

# Others' S_1/2 in µK⁴ and its p-value, as ranges over their maps: with little or no mask, and then
# off Planck's common mask. The second study's own maps need a mask of 1%.
S_HALF = {
    "Planck 2018 VII, Tables 11 and 12": (None, None, "1,142 to 1,209", "under 0.1%"),
    "arXiv:2509.03720, section IV": (None, "5.8% to 7.3%", None, "0.19% to 0.24%"),
}
