"""How a cart or a session becomes one vector, which training and queries must agree on."""

CONTEXT = 16  # the most items that an example's context holds
CONTEXT_POWER = 0.75  # a context of m items is their sum times m ** -0.75: more items, more certainty
SESSION_DECAY = 0.8  # an item's weight in a session, against the one after it
