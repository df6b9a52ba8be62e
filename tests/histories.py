"""Generates seeded random histories with merges, renames, deletions, unusual paths and incorrect dates."""

import itertools
import random

from support import SECONDS_PER_DAY, START_TIMESTAMP

DIRECTORIES = ["", "a/", "a/b/", "c d/", "é/"]
AUTHORS = ["ann", "bob", "cy", "sync[bot]"]


def generate_random_history(repo, seed, commit_count=40):
    """Create about `commit_count` commits on `main` of the empty `repo`, and return `repo`.

    Branches fork from `main` and from each other, and are merged both into and from `main`.
    The first line of each file is unique and never changes, so a test can track renames without git.
    A file is renamed or deleted only while `main` is the only branch.
    """
    script = _HistoryGenerator(seed).generate_script(commit_count)
    repo.run_git("fast-import", "--quiet", input=script.encode())
    repo.run_git("reset", "-q", "--hard")
    return repo


class _HistoryGenerator:
    """Writes a `git fast-import` script. Commits are identified by their marks; mark 0 is the empty history."""

    def __init__(self, seed):
        self._rng = random.Random(seed)
        self._script = []
        self._trees = {0: {}}  # A tree maps each path to its lines.
        self._parents = {0: []}
        self._tips = {"main": 0}
        self._serial_numbers = itertools.count()
        self._wrong_date_probability = self._rng.choice([0, 0.1, 0.6])

    def generate_script(self, commit_count):
        while len(self._trees) <= commit_count:
            self._apply_random_operation()
        for branch in list(self._tips):
            self._merge_branch(branch, "main")
        return "".join(self._script)

    def _apply_random_operation(self):
        """Create a branch, merge a branch into or from `main`, or add a commit."""
        branch = self._rng.choice(list(self._tips))
        sample = self._rng.random()
        tree = dict(self._trees[self._tips[branch]])
        if sample < 0.12 and tree and len(self._tips) < 4:
            self._tips[f"b{next(self._serial_numbers)}"] = self._tips[branch]
        elif sample < 0.25 and branch != "main":
            self._merge_branch(branch, "main")
            del self._tips[branch]
        elif sample < 0.3 and branch != "main":
            self._merge_branch("main", branch)
        else:
            if sample > 0.6 and len(self._tips) == 1 and len(tree) > 2:
                self._delete_or_rename_file(tree)
            elif sample < 0.45 or not tree:
                self._add_files(tree)
            else:
                for path in self._rng.sample(list(tree), min(len(tree), 3)):
                    tree[path] = self._apply_random_edit(tree[path])
            self._add_commit(branch, tree, self._rng.choice(["Fix it", "Add to it"]))

    def _delete_or_rename_file(self, tree):
        lines = tree.pop(self._rng.choice(list(tree)))
        exact_rename = {self._generate_path(): lines}
        edited_rename = {self._generate_path(): self._apply_random_edit(lines)}
        tree |= self._rng.choice([{}, exact_rename, edited_rename])

    def _add_files(self, tree):
        for _ in range(self._rng.randint(1, 3)):
            path = self._generate_path()
            tree[path] = self._generate_lines(20)

    def _apply_random_edit(self, lines):
        """Return `lines` with one to three lines inserted after the first line, replacing at most one."""
        index = self._rng.randint(1, len(lines))
        new_lines = self._generate_lines(self._rng.randint(1, 3))
        return lines[:index] + new_lines + lines[index + self._rng.randint(0, 1) :]

    def _generate_lines(self, count):
        return [f"v{next(self._serial_numbers)} = {self._rng.getrandbits(60)}\n" for _ in range(count)]

    def _generate_path(self):
        return f"{self._rng.choice(DIRECTORIES)}f{next(self._serial_numbers)}.py"

    def _generate_timestamp(self, mark):
        timestamp = START_TIMESTAMP + mark * SECONDS_PER_DAY
        if self._rng.random() < self._wrong_date_probability:
            past, future = timestamp - 400 * SECONDS_PER_DAY, timestamp + 4000 * SECONDS_PER_DAY
            return self._rng.choice([0, past, future, START_TIMESTAMP])
        return timestamp

    def _add_commit(self, branch, tree, message, merged_marks=()):
        mark = len(self._trees)
        parent = self._tips[branch]
        parent_tree = self._trees[parent]
        timestamp = self._generate_timestamp(mark)
        author = self._rng.choice(AUTHORS)
        self._script += [
            f"commit refs/heads/{branch}\nmark :{mark}\n",
            f"committer {author} <{author}@example.com> {timestamp} +0000\n",
            f"data {len(message)}\n{message}\n",
            f"from :{parent}\n" if parent else "",
            *(f"merge :{merged_mark}\n" for merged_mark in merged_marks),
            *(f"D {path}\n" for path in parent_tree.keys() - tree.keys()),
        ]
        for path, lines in tree.items():
            if lines != parent_tree.get(path):
                content = "".join(lines)
                self._script.append(f"M 644 inline {path}\ndata {len(content)}\n{content}\n")
        self._trees[mark] = tree
        self._parents[mark] = [parent, *merged_marks]
        self._tips[branch] = mark

    def _merge_branch(self, source, target):
        """Merge the branch `source` into the branch `target`, unless `target` already contains it."""
        source_tip, target_tip = self._tips[source], self._tips[target]
        if source_tip not in self._find_ancestors(target_tip):
            self._add_commit(target, self._trees[target_tip] | self._trees[source_tip], "Merge", [source_tip])

    def _find_ancestors(self, mark):
        ancestors, stack = set(), [mark]
        while stack:
            if (current := stack.pop()) not in ancestors:
                ancestors.add(current)
                stack += self._parents[current]
        return ancestors
