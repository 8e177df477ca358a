"""Writes a role's `inline_policy` blocks. Where two names can meet, their documents are equal."""

from .modules import block, quoted
from .values import NEW, PART, STEPS, UPSTREAM, Pool, coin_flips, convert, timeline


def document(bucket):
    statement = f'{{ Effect = "Allow", Action = "s3:ListBucket", Resource = "arn:aws:s3:::{bucket}" }}'
    return f'jsonencode({{ Version = "2012-10-17", Statement = [{statement}] }})'


def dynamic(for_each, name, policy, iterator=None):
    content = block("content", name=name, policy=policy)
    return block('dynamic "inline_policy"', content, for_each=for_each, iterator=iterator)


class InlinePolicies:
    def __init__(self, module):
        self.module = module
        self.construct = module.construct
        self.pool = Pool(self.construct.random, "access")
        self.blocks = []
        self.steps_with_a_block = set()
        self._one_document = self.construct.chance(0.5)

    def add_plain(self):
        for _ in range(self.construct.pick({1: 7, 2: 3})):
            self._static()

    def add_varied(self):
        shapes = {self._static: 2, self._literal_name: 2, self._variable_name: 4, self._nullable: 1, self._on_off: 3}
        shapes |= {self._over_names: 3, self._over_objects: 2, self._over_map: 2, self._empty: 0.3}
        for _ in range(self.construct.pick({1: 4, 2: 5, 3: 1})):
            self.construct.pick(shapes)()

    def add_named(self, name, policy):
        self._add(block("inline_policy", name=name, policy=policy))

    def _static(self):
        self.add_named(self._own_name(), self._any_document())

    def _literal_name(self):
        name = self.pool.literal()
        self.add_named(quoted(name), self._document_for(name))

    def _variable_name(self):
        name = self.module.variable("policy_name", "string", self.pool.one())
        self.add_named(name, self._document_for(f"${{{name}}}"))

    def _nullable(self):
        values = coin_flips(self.construct.random)
        if self.module.reads_late:  # the provider fails on a null block beside a document that the plan does not know
            values |= {NEW: True, UPSTREAM: True}
        enabled = self.module.variable("enabled", "bool", values)
        self.add_named(f"{enabled} ? {self._own_name()} : null", f"{enabled} ? local.read : null")

    def _empty(self):
        if not self.blocks:
            self._add(block("inline_policy"))

    def _on_off(self):
        values = coin_flips(self.construct.random)
        for_each = f"{self.module.variable('enabled', 'bool', values)} ? [1] : []"
        if self.construct.chance(0.4):
            name = self.pool.literal()
            self._add(dynamic(for_each, quoted(name), self._document_for(name)), values)
        else:
            self._add(dynamic(for_each, self._own_name(), self._any_document()), values)

    def _over_names(self):
        values = self.pool.many()
        names = self.module.variable("policy_names", "list(string)", values)
        for_each = self.construct.pick({"{}": 3, "toset({})": 1, "distinct({})": 1, "compact({})": 0.5}).format(names)
        iterator = "entry" if self.construct.chance(0.25) else None
        name = f"{iterator or 'inline_policy'}.value"
        self._add(dynamic(for_each, name, self._document_for(f"${{{name}}}"), iterator), values)

    def _over_objects(self):
        values = convert(self.pool.many(), lambda name: {"name": name, "bucket": name})
        objects = self.module.variable("policies", "list(object({ name = string, bucket = string }))", values)
        policy = self._document_for("${inline_policy.value.bucket}")
        self._add(dynamic(objects, "inline_policy.value.name", policy), values)

    def _over_map(self):
        values = {step: {name: name for name in names} for step, names in self.pool.many().items()}
        buckets = self.module.variable("buckets", "map(string)", values)
        if self.construct.chance(0.5):
            self._add(dynamic(buckets, "inline_policy.key", self._document_for("${inline_policy.value}")), values)
            return
        documents = f"{{ for name, bucket in {buckets} : name => {self._document_for('${bucket}')} }}"
        self._add(
            dynamic(self.module.local("documents", documents), "inline_policy.key", "inline_policy.value"), values
        )

    def _add(self, text, values=None):
        """`values` is the timeline of what a dynamic block runs over."""
        self.blocks.append(text)
        self.steps_with_a_block.update(step for step in STEPS if values is None or values[step])

    def _own_name(self):
        return quoted(f"policy-{len(self.blocks) + 1}")

    def _document_for(self, name):
        return "local.read" if self._one_document else document(name)

    def _any_document(self):
        source = self.construct.pick({"local": 3, "literal": 3, "variable": 2, "data": 3})
        if source == "local":
            return "local.read"
        if source == "literal":
            label = self.construct.label("reports")
            self.construct.edits[rf"(:::{label}-)\w+"] = timeline("new", {PART: "all"})  # Edited where it stands
            return document(f"{label}-new")
        bucket = self.module.variable("bucket", "string", timeline("logs", {PART: "archive"}))
        if source == "variable":
            return document(f"${{{bucket}}}")
        statement = block("statement", actions='["s3:ListBucket"]', resources=f'["arn:aws:s3:::${{{bucket}}}"]')
        return self.module.data("aws_iam_policy_document", "document", statement) + ".json"
