(* OCaml's own compiler, which uses exceptions throughout, and a recursion in which only some levels
   catch. Memprof picks the points, with a fixed seed. *)
external note : Printexc.raw_backtrace -> unit = "note_ocaml_backtrace"

let[@inline never] point () : unit = note (Printexc.get_callstack max_int)

let[@inline never] rec descend (depth : int) : int =
  if depth = 0 then
    match Random.int 3 with
    | 0 -> raise_notrace Not_found
    | 1 -> int_of_string "no number"
    | _ -> raise Exit
  else
    let below =
      if Random.int 4 > 0 then descend (depth - 1)
      else try descend (depth - 1) with Not_found | Failure _ -> point (); descend (depth / 2)
    in
    point ();
    below + 1

let () =
  for _ = 1 to 300 do
    try ignore (descend 20) with _ -> point ()
  done;
  let sample _ = point (); None in
  let tracker = { Gc.Memprof.null_tracker with alloc_minor = sample; alloc_major = sample } in
  ignore (Gc.Memprof.start ~sampling_rate:(float_of_string (Sys.getenv "PROBE_RATE")) tracker);
  exit (Maindriver.main Sys.argv Format.err_formatter)
