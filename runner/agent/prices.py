"""What a model charges, and how much it can read."""

from contextlib import suppress
from dataclasses import dataclass

import genai_prices

from runner.record.events import Usage
from runner.settings import Price


@dataclass(frozen=True)
class Tariff:
    model: str
    provider: str | None
    override: Price | None = None

    @property
    def window(self) -> int | None:
        listed = self._listed(Usage())
        return listed.model.context_window if listed else None

    def cost(self, usage: Usage, hour_writes: int = 0) -> float | None:
        """None when the price is unknown. `hour_writes` are the cache writes that last an hour."""
        if not (price := self.override):
            listed = self._listed(usage, hour_writes)
            return float(listed.total_price) if listed else None
        return (
            usage.input * price.input
            + usage.cache_read * (price.input if price.cache_read is None else price.cache_read)
            + usage.cache_write * (price.input if price.cache_write is None else price.cache_write)
            + usage.output * price.output
        ) / 1e6

    def _listed(self, usage: Usage, hour_writes: int = 0) -> genai_prices.types.PriceCalculation | None:
        tokens = genai_prices.Usage(
            input_tokens=usage.total - usage.output,  # Unlike the API's count, theirs includes the cache.
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            cache_write_1h_tokens=min(hour_writes, usage.cache_write),
            output_tokens=usage.output,
        )
        if self.provider:
            with suppress(LookupError):
                return genai_prices.calc_price(tokens, self.model, provider_id=self.provider)
        return None
