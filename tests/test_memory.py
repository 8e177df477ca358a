from tfmigrate_iam.memory import Memory, remembered


class Counting(Memory):
    def __init__(self):
        super().__init__()
        self.loads = []

    @remembered
    def load(self, name, characters):
        self.loads.append(name)
        self._loaded_characters += characters


def test_what_only_one_module_needs_is_dropped():
    memory = Counting()
    for name in [*range(20), 0]:
        memory.shed_memory()
        memory.load(name, 1_000_000)
    assert memory.loads.count(0) == 2


def test_a_large_index_that_every_module_needs_is_built_once():
    """As in an audit, which takes a light step and a heavy one for each module."""
    memory = Counting()
    for _ in range(20):
        memory.shed_memory()
        memory.load("files", 1000)
        memory.shed_memory()
        memory.load("index", 50_000_000)
    assert memory.loads == ["files", "index"]
