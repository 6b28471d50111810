// RUN: export %fixtures/counter/model --mutable keep --input-shape x=1,2 --to stablehlo -o -
// RUN: export %fixtures/counter/model --mutable promote --input-shape x=1,2 --to stablehlo --json -o -
//
// Kept, the variable is loaded and stored. Promoted, `main` is pure, and also gives the saved value.
