"""How the examples of a page become a program."""

import sys

from check_docs import failure_of, program

PAGE = """<!--
```python
limit = 2
```
-->
```c
not python
```
- In a list:

  ```python
  assert limit == %d
  ```
"""


def test_blocks_build_on_each_other_and_a_failure_is_reported():
    command = f"'{sys.executable}' example.py"
    assert failure_of(program(PAGE % 2, "python"), "python", command) is None
    assert "AssertionError" in failure_of(program(PAGE % 3, "python"), "python", command)
    assert not program(PAGE, "r")
