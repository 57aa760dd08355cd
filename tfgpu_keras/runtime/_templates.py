"""Functions that make their variables at the first call, and share them with every later one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime._scopes import VariableScope, scope


class make_template:
    """`tf.make_template`."""

    def __init__(
        self,
        name_: str,
        func_: Callable[..., Any],
        create_scope_now_: bool = False,
        unique_name_: str | None = None,
        custom_getter_: Any = None,
        **kwargs: Any,
    ) -> None:
        self.name, self._function, self._keywords = name_, func_, kwargs
        self._unique_name, self._custom_getter, self._has_variables = unique_name_, custom_getter_, False
        self.variable_scope: VariableScope | None = None
        if create_scope_now_:
            with self._new_scope(auxiliary_name_scope=False) as self.variable_scope:
                pass

    def _new_scope(self, **options: Any) -> Any:
        return scope(self._unique_name, self.name, custom_getter=self._custom_getter, **options)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        opened = scope(self.variable_scope, reuse=self._has_variables) if self.variable_scope else self._new_scope()
        with opened as inner:
            self.variable_scope = self.variable_scope or inner
            result = self._function(*args, **self._keywords | kwargs)
        self._has_variables = True
        return result

    @property
    def trainable_variables(self) -> list[tf.Variable]:
        return self.variable_scope.trainable_variables() if self.variable_scope else []
