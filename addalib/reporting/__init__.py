"""Tables, verdicts and captioned pictures, and the report that gathers them."""
