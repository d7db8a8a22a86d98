import csv
from pathlib import Path

rows = csv.DictReader(Path("prices.csv").read_text().splitlines())
lines = [f"- {row['name']}: {row['price']}\n" for row in rows]
Path("MENU.md").write_text("# Menu\n\n" + "".join(lines))
