C     Loops in the style of old programs, with labels, sequence numbers and undeclared variables.
      SUBROUTINE SUMS(N, A, B, S)
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      DIMENSION A(N,N), B(N,N), S(N)
      DO 20 I = 1, N                                                    SEQ00010
C
C        start at zero
         T = 0                                                          SEQ00020
         DO 10 J = 1, N
            T = T + A(I,J)*B(I,J) + A(I,J)*A(I,J) + B(I,J)*B(I,J)*3.0D0
     1            + B(I,J) ! the last term
   10    CONTINUE
	 S(I) = T
C
   20 CONTINUE                                                          SEQ00030
      END

      SUBROUTINE FACTOR(N, A)
      DOUBLE PRECISION A(N,N)
      DO 40 K = 1, 3
      DO 40 I = K+1, N
      DO 40 J = K+1, N
   40 A(I,J) = A(I,J) - A(I,K)*A(K,J)
      END

      DOUBLE PRECISION FUNCTION TOP(N, S)
      DOUBLE PRECISION S(N)
      TOP = 0
      DO 10, I = 1, N
   10 TOP = MAX(TOP, ABS(S(I)))
      DO 30 I = 1, N
         IF (S(I) .GT. 0) GOTO 20
         S(I) = 0
   20    S(I) = S(I) + 1
   30 CONTINUE
      END

      SUBROUTINE JUMPS(N, A, SIN)
      DOUBLE PRECISION A(N,N), SIN
      DO 10 I = 1, N
      DO 10 J = 1, N
   10 A(I,J) = A(I,J)*SIN
      J = 1
      IF (N .GT. 0) GOTO 20
      A(J,1) = 0
   20 A(J,1) = 1
      END

      SUBROUTINE SKIPS(N, A)
      DOUBLE PRECISION A(N,N)
      GOTO 20
   10 A(1,1) = J
      RETURN
   20 DO 30 I = 1, N
      DO 30 J = 1, N
   30 A(I,J) = A(I,J)*2
      IF (N .GT. 0) GOTO 40
      J = 1
   40 IF (N .GT. 1) GOTO 10
      END

      PROGRAM MAIN
      DOUBLE PRECISION A(300,300), B(300,300), S(300), TOP
      COMMON /SHARED/ U(200)
      DO 10 I = 1, 300
   10 A(I,:) = MOD(I, 7)
      B = TRANSPOSE(A)
      U = 1
      CALL SUMS(300, A, B, S)
      CALL FACTOR(300, A)
      CALL OVERLAID
      PRINT *, SUM(S), SUM(A), TOP(300, S), U(100)
      CONTAINS
      SUBROUTINE OVERLAID
      COMMON /SHARED/ W, V(199)
      DO L = 1, 199
         V(L) = V(L) + U(L)
      END DO
      END SUBROUTINE
      END
