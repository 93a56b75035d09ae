"""What a model is, and one file for each model."""

# A new model is a file and an entry here. It is text, so that `--help` need not import JAX.
BY_NAME = {
    "dawid-skene": "dawid_skene:DawidSkene",
    "one-coin": "one_coin:OneCoin",
    "class-conditional": "class_conditional:ClassConditional",
    "spammer": "spammer:Spammer",
    "pooled": "pooled:Pooled",
    "difficulty": "difficulty:Difficulty",
    "subtypes": "subtypes:Subtypes",
    "random-effects": "random_effects:RandomEffects",
    "ordinal": "ordinal.model:Ordinal",
    "auto": "auto:Auto",
}
